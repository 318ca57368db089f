# Other people's timings, by their label. `imports` gives the arguments of `accelbench import` that
# made each file here; README.md says where the CSV files are from.

NeuSight training:
  credit: Lee, Phanishayee and Mahajan, ASPLOS 2025 (MIT licence)
  method: &neusight >-
    The mean of the 5 quickest of 25 single torch calls, launch included, with TF32 off.
  shapes:
    gemm: Linear layers with a bias, on PCIe boards. None was taken from the study's grid.
    conv: >-
      Layers of many sizes, none taken from the study's grid, with zeros as input and cuDNN
      autotuning. PCIe boards; the A100 has 80 GB.
  imports:
    neusight_linear_a100: neusight/linear_a100.csv --set suite=gemm --set precision=fp32 --column time_ms=Latency --column n=K --column k=N
    neusight_linear_v100: neusight/linear_v100.csv --set suite=gemm --set precision=fp32 --column time_ms=Latency --column n=K --column k=N
    neusight_conv_a100: neusight/conv_a100.csv --set suite=conv --set precision=fp32 --column time_ms=Latency --column kernel=Kernel_Szie
    neusight_conv_v100: neusight/conv_v100.csv --set suite=conv --set precision=fp32 --column time_ms=Latency --column kernel=Kernel_Szie

NeuSight test:
  credit: Lee, Phanishayee and Mahajan, ASPLOS 2025 (MIT licence)
  method: *neusight
  shapes:
    gemm: A second set of linear layers with a bias. The V100 and A100 are PCIe boards.
  imports:
    neusight_linear_four_gpus: neusight/linear_four_gpus.csv --set suite=gemm --set precision=fp32 --column time_ms=Latency --column n=K --column k=N

DeepBench:
  credit: Baidu Research (Apache 2.0 licence)
  method: Direct calls of cuBLAS and cuDNN, with no framework. FP16 adds up in FP32.
  shapes:
    gemm: Products from applications, many of them thin.
    conv: Layers from speech and vision networks.
  imports:
    deepbench_gemm: deepbench/v100_gemm.csv --set platform=v100 --set suite=gemm
    deepbench_conv: deepbench/v100_conv.csv --set platform=v100 --set suite=conv --column time_ms=fwd_ms

MIOpen:
  credit: Advanced Micro Devices (MIT licence)
  method: The vendor's kernel times from tuning MIOpen 5.7, with no framework.
  shapes:
    conv: 49 of the study's 59 layers, none of them depthwise, at its batch sizes.
  imports:
    miopen_conv: miopen/mi100_conv.csv --set suite=conv
