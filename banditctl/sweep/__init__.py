"""Running a sweep: the plan, its blocks, checkpoints, and the processes that play them."""
