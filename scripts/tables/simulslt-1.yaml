title: SimulSLT, Table 1, at k = 7
columns: [dev bleu1 k=7, dev bleu2 k=7, dev bleu3 k=7, dev bleu4 k=7, dev rouge_l k=7,
          test bleu1 k=7, test bleu2 k=7, test bleu3 k=7, test bleu4 k=7, test rouge_l k=7]
rows:
  - {name: Joint-SLT (offline), data: signjoey, recipe: joint_slt, offline: true, published: [47.26, 34.40, 27.05, 22.38, null, 46.61, 33.73, 26.19, 21.32, null]}
  - {name: with glosses, data: signjoey, recipe: simulslt, teacher: joint_slt, published: [47.76, 35.33, 27.85, 22.85, 49.21, 48.23, 35.59, 28.04, 23.14, 49.23]}
  - {name: hand shapes, data: handshape, recipe: simulslt_no_gloss, teacher: joint_slt_no_gloss, published: [36.21, 23.88, 17.41, 13.57, 36.38, 37.01, 24.70, 17.98, 14.10, 35.88]}
  - {name: without glosses, data: imagenet, recipe: simulslt_no_gloss, teacher: joint_slt_no_gloss, published: [36.01, 22.60, 16.05, 12.39, 36.04, 35.92, 22.70, 16.03, 12.27, 35.13]}
