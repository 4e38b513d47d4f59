title: GASLT, Table 8, sentence embeddings
columns: [test rouge_l, test bleu1, test bleu2, test bleu3, test bleu4]
every_row: {data: phoenix, recipe: gaslt}
rows:
  - {name: CLS vector, set: {model.sentence_pooling: cls}, published: [38.50, 37.18, 24.99, 18.59, 14.70]}
  - {name: mean, published: [39.86, 39.07, 26.74, 21.86, 15.74]}
  - {name: max, set: {model.sentence_pooling: max}, published: [35.63, 35.78, 22.74, 16.40, 12.76]}
  - {name: mean after self-attention, set: {model.sentence_pooling: layer_mean}, published: [37.58, 37.68, 24.67, 17.92, 13.97]}
  - {name: max after self-attention, set: {model.sentence_pooling: layer_max}, published: [35.54, 34.40, 21.85, 15.89, 12.29]}
