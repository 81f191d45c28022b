"""The papers' own backbones, through torchvision. They have no text tower, so they name no objects or landmarks."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from noc.errors import NocError
from noc.vision.backbone import choose_device, resized

RESNET = "timm/resnet50.a1_in1k"
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _resnet50() -> nn.Module:
    """To the average pool. timm's weights carry torchvision's names."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file
    from torchvision.models import resnet50

    network = resnet50()
    network.load_state_dict(load_file(hf_hub_download(RESNET, "model.safetensors")))
    network.fc = nn.Identity()
    return network


def _vgg16() -> nn.Module:
    """To fc7."""
    from torchvision.models import VGG16_Weights, vgg16

    network = vgg16(weights=VGG16_Weights.IMAGENET1K_V1)
    network.classifier = network.classifier[:-1]
    return network


CONVNETS = {"resnet50": _resnet50, "vgg16": _vgg16}


class ConvEncoder:
    """Pictures to feature vectors."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        self._device = choose_device(device)
        try:
            self._network = CONVNETS[name]().to(self._device).eval()
        except OSError as error:
            raise NocError(f"could not download the weights of {name}; check the connection ({error})") from error

    @torch.no_grad()
    def __call__(self, pictures: Sequence[Image.Image]) -> Tensor:
        pixels = torch.from_numpy(np.array([resized(picture) for picture in pictures])) / 255
        pixels = (pixels - torch.tensor(MEAN)) / torch.tensor(SPREAD)
        return self._network(pixels.permute(0, 3, 1, 2).to(self._device)).cpu()
