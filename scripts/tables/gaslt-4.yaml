title: GASLT, Table 4, gloss-free translation of CSL-Daily and SP-10
columns: [test rouge_l, test bleu1, test bleu2, test bleu3, test bleu4]
rows:
  - name: Joint-SLT on CSL-Daily
    data: csl_daily
    recipe: joint_slt
    set: {model.ctc_head: none}
    published: [19.61, 21.56, 8.29, 3.68, 1.72]
  - {name: GASLT on CSL-Daily, data: csl_daily, recipe: gaslt, published: [20.35, 19.90, 9.94, 5.98, 4.07]}
  - name: Joint-SLT on SP-10
    data: sp10
    recipe: joint_slt
    set: {model.ctc_head: none}
    published: [12.23, 12.49, 6.79, 3.99, 1.60]
  - {name: GASLT on SP-10, data: sp10, recipe: gaslt, published: [16.98, 21.72, 10.92, 6.61, 4.35]}
