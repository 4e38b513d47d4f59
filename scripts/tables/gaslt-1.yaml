title: GASLT, Table 1, diagonality of the encoder's self-attention
columns: [test cad1, test cad2, test cad3]
every_row: {data: phoenix, recipe: joint_slt}
rows:
  - {name: gloss-supervised, set: {model.encoder_layers: 3}, published: [0.9384, 0.7950, 0.7534]}
  - {name: gloss-free, set: {model.encoder_layers: 3, model.ctc_head: none}, published: [0.8173, 0.7161, 0.6879]}
