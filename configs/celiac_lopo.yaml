# Hegenbart, Uhl and Vécsei: Tables 2, 3 (upper half) and 4.
# The paper's images are private, so this runs on a simulated cohort until --manifest names real ones.
dataset:
  simulate: celiac
  positive: celiac

scales: [1, 2, 3]
operators:
  - {type: lbp, compare: "<="}
  - {type: elbp, compare: "<="}
  - {type: eltp, alpha: 0.1}

# The paper's choices. texbench's own defaults are weighted votes, balanced accuracy and inner_by: patient.
classifier: {type: knn, k: {min: 1, max: 25}, votes: majority}
selection: {type: sfs, max_blocks: 10, criterion: accuracy}
protocols:
  - {type: loocv, mode: [outer, inner], inner_by: image}
  - {type: lopo, mode: [outer, inner], inner_by: image}
  - {type: distinct, inner_by: image}

papers: [celiac]
expect: {file: ../results/expected/celiac_lopo.csv, tolerance: 0}
