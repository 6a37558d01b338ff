from invariants.cli import main

raise SystemExit(main())
