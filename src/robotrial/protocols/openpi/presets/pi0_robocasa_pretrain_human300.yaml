# π0 on RoboCasa-365.
extends: pi05_pretrain_human300
