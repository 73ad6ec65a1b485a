"""The pages' templates. Users' text is escaped in all of them."""

from typing import Any

import jinja2


def render(template: str, /, **values: Any) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("harrec.reporting", "."), autoescape=True)
    environment.filters |= {"percent": _percent, "clock": _clock}
    return environment.get_template(template).render(**values)


def _percent(share: float | None) -> str:
    return "\N{EN DASH}" if share is None else f"{share:.1%}"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{hours}:{tenths / 10:04.1f}"
