from slt_fairseq.cli import main

main()
