import torch
import torch.nn.functional as F


def run(x, w):
    if len(x) == 0:
        return F.conv2d(x, w, padding=1)
    size = (x.shape[2] + 2, x.shape[3] + 2)
    spectrum = torch.einsum(
        "nchw,fchw->nfhw", torch.fft.rfft2(x, size), torch.fft.rfft2(w.flip(2, 3), size)
    )
    return torch.fft.irfft2(spectrum, size)[:, :, 1:-1, 1:-1].contiguous()
