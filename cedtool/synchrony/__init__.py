"""Who moves with whom: `synchrony` over whole sessions, and its moments with `discover sd`."""
