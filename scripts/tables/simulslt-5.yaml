title: SimulSLT, Table 5, fusions
columns: [test bleu4 k=7]
every_row: {recipe: simulslt_no_gloss, teacher: joint_slt_no_gloss}
rows:
  - {name: "with glosses, re-encode only", data: signjoey, recipe: simulslt, teacher: joint_slt, set: {model.fusion: reencode}, published: [22.98]}
  - {name: "with glosses, concat", data: signjoey, recipe: simulslt, teacher: joint_slt, set: {model.fusion: concat}, published: [22.89]}
  - {name: "with glosses, add", data: signjoey, recipe: simulslt, teacher: joint_slt, published: [23.14]}
  - {name: "hand shapes, re-encode only", data: handshape, set: {model.fusion: reencode}, published: [13.89]}
  - {name: "hand shapes, concat", data: handshape, set: {model.fusion: concat}, published: [13.75]}
  - {name: "hand shapes, add", data: handshape, published: [14.10]}
  - {name: "without glosses, re-encode only", data: imagenet, set: {model.fusion: reencode}, published: [12.01]}
  - {name: "without glosses, concat", data: imagenet, set: {model.fusion: concat}, published: [11.89]}
  - {name: "without glosses, add", data: imagenet, published: [12.27]}
