displayName: Reviewer
ceiling: reviewer
