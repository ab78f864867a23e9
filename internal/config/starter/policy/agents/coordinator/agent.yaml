displayName: Coordinator
ceiling: planner-ceiling
