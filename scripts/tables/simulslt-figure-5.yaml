# The paper gives this only as a chart. The figures with distillation are those of Table 2.
title: SimulSLT, Figure 5, distillation without glosses
columns: [test bleu4 k=1, test bleu4 k=3, test bleu4 k=5, test bleu4 k=7]
every_row: {recipe: simulslt_no_gloss}
rows:
  - {name: "hand shapes, no distillation", data: handshape}
  - {name: hand shapes, data: handshape, teacher: joint_slt_no_gloss, published: [12.66, 12.83, 13.46, 14.10]}
  - {name: "without glosses, no distillation", data: imagenet}
  - {name: without glosses, data: imagenet, teacher: joint_slt_no_gloss, published: [11.24, 11.37, 11.91, 12.27]}
