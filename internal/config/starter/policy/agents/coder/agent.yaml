displayName: Coder
ceiling: coder
commands: [shell, argv]
