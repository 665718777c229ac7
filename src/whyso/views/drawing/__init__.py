"""What the PNG and SVG views are made of. It needs matplotlib."""
