"""Chinese restaurants, for the segmenters that sample their seating."""
