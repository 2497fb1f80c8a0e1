"""What the code under test can see and change. A `Policy` says so, and two layers hold the code to it.

- `Workspaces` gives each job a view of the user's folders that throws its writes away. Every job gets one.
- `Isolation` encloses a whole reduction of a stranger's code, with its workspaces, and sets limits on it.
"""
