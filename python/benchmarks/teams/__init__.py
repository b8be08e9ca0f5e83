"""`auto` on groups and opposing teams, beside the defaults of `fast_poca` and `fast_ppo`."""
