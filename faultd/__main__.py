from faultd.cli.main import main

raise SystemExit(main())
