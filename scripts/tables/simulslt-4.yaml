title: SimulSLT, Table 4, re-encoding without glosses
columns: [test bleu4 k=1, test bleu4 k=3, test bleu4 k=7]
every_row: {recipe: simulslt_no_gloss, teacher: joint_slt_no_gloss}
rows:
  - {name: "hand shapes, no re-encoding", data: handshape, set: {model.fusion: none}, published: [11.94, 12.00, 12.71]}
  - {name: hand shapes, data: handshape, published: [12.66, 12.83, 14.10]}
  - {name: "without glosses, no re-encoding", data: imagenet, set: {model.fusion: none}, published: [10.23, 10.61, 11.73]}
  - {name: without glosses, data: imagenet, published: [11.24, 11.37, 12.27]}
