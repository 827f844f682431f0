dataset:
  simulate: {type: celiac, patients: 30, images: 90}
  positive: celiac
operators: [lbp, eltp]
classifier: [knn, svm]
expect: named.csv
