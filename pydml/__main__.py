import sys

from pydml.cli import main

sys.exit(main())
