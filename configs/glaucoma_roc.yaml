# Mohammad and Morris: Table I and Figure 4.
# The paper's images are private, so this runs on a simulated cohort until --manifest names real ones.
dataset:
  simulate: glaucoma
  positive: glaucoma
  mask: none  # The paper uses the whole image. `fov` keeps the black surround out.

channels: [green]
operators:
  - {type: brief, patch: 27, bits: 16, threshold: 3}
  - glcm
  - gld
  - {type: lbp, shape: square, mapping: none, scales: [1]}
  - {type: clbp, shape: square, mapping: none, scales: [1], combine: concatenate}
  - {type: union, name: lbp+clbp, of: [lbp, clbp]}
  - rank

classifier: {type: svm, kernel: linear}
selection: none
protocols:
  - {type: kfold, folds: 10, by: patient}

papers: [glaucoma]
expect: {file: ../results/expected/glaucoma_roc.csv, tolerance: 0.5}
