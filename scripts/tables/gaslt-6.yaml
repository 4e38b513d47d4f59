title: GASLT, Table 6, encoder attentions with and without knowledge transfer
columns: [test rouge_l, test bleu1, test bleu2, test bleu3, test bleu4]
every_row: {data: phoenix, recipe: gaslt}
rows:
  - {name: self, set: {model.attention: self, criterion.kt_weight: 0}, published: [28.53, 30.05, 18.08, 12.71, 9.78]}
  - {name: self + KT, set: {model.attention: self}, published: [36.53, 35.86, 23.09, 16.46, 12.66]}
  - {name: sliding, set: {model.attention: sliding, criterion.kt_weight: 0}, published: [33.48, 31.83, 20.31, 14.68, 11.46]}
  - {name: sliding + KT, set: {model.attention: sliding}, published: [38.46, 37.67, 24.82, 18.06, 14.07]}
  - {name: dilated, set: {model.attention: dilated, criterion.kt_weight: 0}, published: [33.80, 30.08, 19.16, 13.84, 10.82]}
  - {name: dilated + KT, set: {model.attention: dilated}, published: [38.16, 34.58, 23.17, 17.29, 13.78]}
  - {name: global, set: {model.attention: global, criterion.kt_weight: 0}, published: [36.73, 33.05, 21.39, 15.63, 12.22]}
  - {name: global + KT, set: {model.attention: global}, published: [38.86, 36.37, 24.34, 17.98, 14.17]}
  - {name: bigbird, set: {model.attention: bigbird, criterion.kt_weight: 0}, published: [36.19, 33.08, 21.59, 15.69, 12.33]}
  - {name: bigbird + KT, set: {model.attention: bigbird}, published: [38.67, 35.69, 23.92, 17.77, 14.06]}
  - {name: gloss, set: {criterion.kt_weight: 0}, published: [38.24, 37.26, 25.18, 18.80, 14.93]}
  - {name: gloss + KT, published: [39.86, 39.07, 26.74, 21.86, 15.74]}
