title: GASLT, Table 2, average similarity difference
columns: [test asd]
every_row: {data: phoenix, recipe: joint_slt}
rows:
  - {name: gloss-supervised, set: {model.encoder_layers: 3}, published: [0.1593]}
  - {name: gloss-free, set: {model.encoder_layers: 3, model.ctc_head: none}, published: [0.2815]}
