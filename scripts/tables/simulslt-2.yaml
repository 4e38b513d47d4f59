title: SimulSLT, Table 2, quality against k
columns: [test bleu4 k=1, test bleu4 k=3, test bleu4 k=5, test bleu4 k=7]
rows:
  - {name: with glosses, data: signjoey, recipe: simulslt, teacher: joint_slt, published: [19.27, 21.62, 22.58, 23.14]}
  - {name: hand shapes, data: handshape, recipe: simulslt_no_gloss, teacher: joint_slt_no_gloss, published: [12.66, 12.83, 13.46, 14.10]}
  - {name: without glosses, data: imagenet, recipe: simulslt_no_gloss, teacher: joint_slt_no_gloss, published: [11.24, 11.37, 11.91, 12.27]}
