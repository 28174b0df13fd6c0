from binding import *  # noqa: F403
