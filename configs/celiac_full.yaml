# Hegenbart, Uhl and Vécsei: Tables 2, 3 and 4, and Figures 2 and 3.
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
  - type: kfold
    by: image
    mode: [outer, inner]
    inner_by: image
    folds: [2, 3, 4, 5, 6, 7, 8, 9, 10,
            12, 17, 22, 27, 32, 37, 42, 47, 52, 57, 62, 67, 72, 77, 82, 87, 92, 97, 102, 107, 112]

papers: [celiac]
expect: {file: ../results/expected/celiac_full.csv, tolerance: 0}
