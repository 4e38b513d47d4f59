title: SimulSLT, Table 3, ablations with glosses
columns: [test bleu4 k=1, test bleu4 k=3, test bleu4 k=7]
every_row: {data: signjoey, recipe: simulslt}
rows:
  - {name: native, set: {model.segments: static, model.ctc_head: none, model.fusion: none}, published: [10.07, 14.12, 17.48]}
  - {name: BP, set: {model.ctc_head: none, model.fusion: none}, published: [18.34, 19.99, 20.65]}
  - {name: BP + CTC, set: {model.fusion: none}, published: [18.75, 20.42, 22.32]}
  - {name: BP + KD, set: {model.ctc_head: none, model.fusion: none}, teacher: joint_slt, published: [18.88, 20.48, 22.68]}
  - {name: BP + re-encode, set: {model.ctc_head: none}, published: [18.81, 20.74, 22.45]}
  - {name: complete, teacher: joint_slt, published: [19.27, 21.62, 23.14]}
