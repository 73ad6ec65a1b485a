"""The figures that the two papers publish. Installed as `harrec.published`."""
