"""A PDF's text, page by page. Only the capped process loads this."""

import pypdfium2

MAX_PAGES = 2000
MAX_CHARACTERS = 10_000_000


def extract(data: bytes) -> dict[str, object]:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        return {"refused": "it is protected by a password" if locked else "it is damaged, or not a PDF"}
    if len(document) > MAX_PAGES:
        return {"refused": f"it has more than the limit of {MAX_PAGES:,} pages"}
    pages, length = [], 0
    for page in document:
        pages.append(page.get_textpage().get_text_range())
        page.close()
        length += len(pages[-1])
        if length > MAX_CHARACTERS:
            return {"refused": f"it has more than the limit of {MAX_CHARACTERS:,} characters"}
    about = document.get_metadata_dict()
    return {"title": about["Title"], "author": about["Author"], "pages": pages}
