"""From frames to what the networks are shown: framing, flow, masks, enhancement, contrast and activity."""
