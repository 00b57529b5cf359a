# Two agents review the uncommitted changes side by side, and a third merges what they found.
#
#   phonond workflows run examples/review.yaml "Look hardest at the error handling."
#
# A node may name its `agent` and `model`. Without them it gets those of --agent, or the defaults.
mode: dag
nodes:
  - nodeId: bugs
    input: Review this project's uncommitted changes for bugs. Change nothing. Give the file and line of each.
  - nodeId: tests
    input: Say what behaviour in this project's uncommitted changes has no test. Change nothing.
  - nodeId: report
    dependsOn: [bugs, tests]
    input: Merge the reviews into one short list, the most serious finding first.
finalNodeId: report
