title: GASLT, Table 3, gloss-free translation of PHOENIX-2014T
columns: [test rouge_l, test bleu1, test bleu2, test bleu3, test bleu4]
every_row: {data: phoenix}
rows:
  - {name: Joint-SLT, recipe: joint_slt, set: {model.ctc_head: none}, published: [31.10, 30.88, 18.57, 13.12, 10.19]}
  - {name: GASLT, recipe: gaslt, published: [39.86, 39.07, 26.74, 21.86, 15.74]}
