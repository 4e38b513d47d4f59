# Draw it with --plot FILE, and with --latency AP for the second panel.
# The paper gives its latencies only as curves. Its qualities are those of Tables 1 and 2.
title: SimulSLT, Figure 4, quality against latency
columns: [test bleu4 k=1, test bleu4 k=3, test bleu4 k=5, test bleu4 k=7,
          test AL k=1, test AL k=3, test AL k=5, test AL k=7,
          test AP k=1, test AP k=3, test AP k=5, test AP k=7]
every_row: {recipe: simulslt_no_gloss, teacher: joint_slt_no_gloss}
rows:
  - {name: with glosses, data: signjoey, recipe: simulslt, teacher: joint_slt, published: [19.27, 21.62, 22.58, 23.14]}
  - {name: hand shapes, data: handshape, published: [12.66, 12.83, 13.46, 14.10]}
  - {name: without glosses, data: imagenet, published: [11.24, 11.37, 11.91, 12.27]}
  - {name: "offline, with glosses", data: signjoey, recipe: joint_slt, teacher: null, offline: true, published: [21.32, 21.32, 21.32, 21.32]}
  - {name: "offline, hand shapes", data: handshape, recipe: joint_slt_no_gloss, teacher: null, offline: true}
  - {name: "offline, without glosses", data: imagenet, recipe: joint_slt_no_gloss, teacher: null, offline: true}
