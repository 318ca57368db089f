from pathlib import Path

import torch


class SambaTensor:
    def __init__(self, tensor, name):
        self.tensor, self.name = tensor, name


def from_torch_model_(model):
    assert not list(model.buffers()), "buffers are not converted"
    model.converted = True


def from_torch_tensor(tensor, name=None, batch_dim=None):
    assert isinstance(tensor, torch.Tensor) and name
    return SambaTensor(tensor, name)


def to_torch(tensor):
    return tensor.tensor


def describe(model, inputs):
    assert model.converted
    tensors = [*(item.tensor for item in inputs), *model.parameters()]
    return repr([[item.name for item in inputs], [(item.shape, item.dtype) for item in tensors]])


class _Session:
    args = model = None
    used = False

    def begin(self, command):
        if self.used or self.args.command != command or not self.args.inference:
            raise RuntimeError("a session does what its command line says, once")
        self.used = True

    def compile(
        self,
        model,
        inputs,
        optimizer=None,
        name=None,
        app_dir=None,
        config_dict=None,
        pef_metadata=None,
    ):
        self.begin("compile")
        if inputs[0].tensor.shape[0] == 77:
            raise RuntimeError("Place and route failed")
        folder = Path(self.args.output_folder) / self.args.pef_name
        folder.mkdir(parents=True)
        (folder / f"{self.args.pef_name}.pef").write_text(describe(model, inputs))

    def run(self, input_tensors, output_tensors, section_types):
        assert self.model is not None and section_types == ["fwd"]
        return [SambaTensor(self.model(*(item.tensor for item in input_tensors)), "out")]


session = _Session()
