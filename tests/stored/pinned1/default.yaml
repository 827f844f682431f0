dataset:
  simulate: {type: celiac, patients: 30, images: 90}
  positive: celiac
expect: default.csv
