# The paper gives this as a curve, without a table of values.
title: GASLT, Figure 3, the weight of knowledge transfer
columns: [test rouge_l, test bleu4]
every_row: {data: phoenix, recipe: gaslt}
rows:
  - {name: weight 0, set: {criterion.kt_weight: 0}}
  - {name: weight 1, set: {criterion.kt_weight: 1}}
  - {name: weight 3, set: {criterion.kt_weight: 3}}
  - {name: weight 10}
  - {name: weight 30, set: {criterion.kt_weight: 30}}
  - {name: weight 100, set: {criterion.kt_weight: 100}}
