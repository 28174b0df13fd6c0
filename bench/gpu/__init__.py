"""`./dev gpu-check`: one report on a machine that has a GPU."""
