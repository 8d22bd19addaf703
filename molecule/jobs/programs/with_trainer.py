"""Hugging Face's Trainer on a tiny model. Each rank has its own first weights and rows."""

import os

import torch
from common import digest, tell
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

torch.manual_seed(int(os.environ["RANK"]))
config = GPT2Config(vocab_size=64, n_positions=16, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
model = GPT2LMHeadModel(config)
rows = [{"input_ids": ids, "labels": ids} for ids in torch.randint(64, (96, 16))]
arguments = TrainingArguments("trainer-out", max_steps=4, use_cpu=True, save_strategy="no", report_to="none")
before = digest(model.parameters())
Trainer(model, arguments, train_dataset=rows).train()
assert arguments.world_size == int(os.environ["WORLD_SIZE"])
tell(model.parameters(), before)
