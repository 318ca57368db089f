# Models' shapes, in the terms of a Hugging Face config. No weights belong to them.

llama3-8b: &llama
  model_type: llama
  hidden_size: 4096
  intermediate_size: 14336
  num_hidden_layers: 32
  num_attention_heads: 32
  num_key_value_heads: 8
  vocab_size: 128256

llama3-70b:
  <<: *llama
  hidden_size: 8192
  intermediate_size: 28672
  num_hidden_layers: 80
  num_attention_heads: 64

smollm2-135m:
  model_type: llama
  hidden_size: 576
  intermediate_size: 1536
  num_hidden_layers: 30
  num_attention_heads: 9
  num_key_value_heads: 3
  vocab_size: 49152
  tie_word_embeddings: true

bert-large:
  model_type: bert
  architectures: [BertModel]
  hidden_size: 1024
  intermediate_size: 4096
  num_hidden_layers: 24
  num_attention_heads: 16

resnet50:
  model_type: resnet
  architectures: [ResNetForImageClassification]
  num_labels: 1000
