"""The program behind `wt`, `wikitrace` and `python -m wikitrace`."""

import gc
import os
import sys


def main() -> None:
    name = os.path.basename(sys.argv[0]).removesuffix(".exe")
    name = name if name in ("wt", "wikitrace") else "python -m wikitrace"
    os.environ.setdefault("WIKITRACE_COMMAND", name)
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        # Kept from click, which is slow to load and exits 2 on bad usage: to a host, that means "block".
        from wikitrace.hosts.hook import run_hook

        run_hook(sys.argv[2:])
        return
    gc.set_threshold(50_000)  # loading modules makes many objects and no garbage
    from wikitrace.cli import run

    try:
        run(name)
    finally:
        gc.freeze()  # or Python would search every object once more on its way out


if __name__ == "__main__":
    main()
