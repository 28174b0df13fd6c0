"""Matrix products in every number format, beside the fastest of two peers."""
