title: GASLT, Table 7, the number of attention positions
columns: [test rouge_l, test bleu1, test bleu2, test bleu3, test bleu4]
every_row: {data: phoenix, recipe: gaslt}
rows:
  - {name: N = 3, set: {model.window: 3}, published: [39.19, 37.68, 25.49, 19.03, 15.16]}
  - {name: N = 5, set: {model.window: 5}, published: [39.62, 38.34, 26.06, 19.53, 15.50]}
  - {name: N = 7, published: [39.86, 39.07, 26.74, 21.86, 15.74]}
  - {name: N = 9, set: {model.window: 9}, published: [39.41, 38.24, 25.73, 19.10, 15.07]}
  - {name: N = 11, set: {model.window: 11}, published: [39.14, 38.25, 25.57, 18.93, 14.95]}
