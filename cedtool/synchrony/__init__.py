"""Who moves with whom: `discover sd`."""
