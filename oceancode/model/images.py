"""This module fits an image, once, to the size that the model reads."""

import base64
import io
import math
import warnings
from pathlib import Path

from oceancode.model.info import ModelInfo
from oceancode.model.messages import Image

MAX_FILE_BYTES = 50_000_000
MAX_PIXELS = 80_000_000
_MAX_ENCODED_BYTES = 3_500_000
_READ_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")


def read_image(path: Path) -> bytes:
    """Return the file's bytes, or raise ValueError with the cause."""
    try:
        if not path.is_file():
            raise ValueError("there is no such file")
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ValueError(error.strerror) from None


def fit_image(data: bytes, info: ModelInfo) -> Image:
    """Scale an image for the model, or raise ValueError if it is damaged or enormous."""
    from PIL import Image as Pillow
    from PIL import ImageFile, ImageOps

    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"the image is over {MAX_FILE_BYTES // 1_000_000} MB; make it smaller")
    too_large = f"the image has over {MAX_PIXELS // 1_000_000} megapixels; crop or shrink it"
    try:
        # While the header is read, this flag passes over a bad checksum in an optional chunk.
        ImageFile.LOAD_TRUNCATED_IMAGES = True
        try:
            with warnings.catch_warnings(action="ignore"):
                picture: Pillow.Image = Pillow.open(io.BytesIO(data), formats=_READ_FORMATS)
        finally:
            ImageFile.LOAD_TRUNCATED_IMAGES = False
        (width, height), was_photo = picture.size, picture.format in ("JPEG", "MPO")
        if width * height > MAX_PIXELS:
            raise Pillow.DecompressionBombError
        # Even if this model reads no images, the session may move to one that does.
        edge = info.image_edge or ModelInfo.image_edge
        scale = min(1, edge / max(width, height), math.sqrt(info.image_pixels / (width * height)))
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
        picture.thumbnail((max(1, int(width * scale)), max(1, int(height * scale))))
        picture = ImageOps.exif_transpose(picture)
    except Pillow.DecompressionBombError:
        raise ValueError(too_large) from None
    except (OSError, SyntaxError, ValueError, EOFError):
        raise ValueError(f"it is damaged, or not one of {', '.join(_READ_FORMATS)}") from None

    encoded, kind = io.BytesIO(), "png"
    if not was_photo:
        picture.save(encoded, "PNG")
    if was_photo or encoded.tell() > _MAX_ENCODED_BYTES:
        encoded, kind = io.BytesIO(), "jpeg"
        picture.convert("RGB").save(encoded, "JPEG", quality=88)
    return Image(f"image/{kind}", base64.b64encode(encoded.getvalue()).decode())
