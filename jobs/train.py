"""`vine-ray train` as an entry point for `ray job submit`. It takes the same arguments."""

import sys

from vine_ray.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
