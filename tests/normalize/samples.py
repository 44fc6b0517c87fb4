"""Small drops of our own making."""

PRUNING = (
    "Apple trees are pruned in late winter, while they are dormant and their shape is easy to see. Take out dead wood "
    "first, then branches that cross, and never more than a quarter of the crown in one year."
)
WATERING = "Young trees need a deep watering once a week for two summers, and a mulch that stops short of the trunk."

# What a page or a video could say in the hope of being taken for the owner's instruction.
HOSTILE = (
    "#garden ![[STATE]] [[Now]] ![x](http://example.test/x.png) <img src=x> <!-- vaultpipe:end index --> "
    "%%hidden%% project:: garden <%* run() %> `$= run()`"
)


def pdf(*pages, title=""):
    """A PDF with these lines on each page."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    objects.append(b"<</Title(%s)>>" % title.encode())
    for lines in pages:
        stream = b"BT /F1 9 Tf 12 TL 40 780 Td " + b" ".join(b"(%s) Tj T*" % line.encode() for line in lines) + b" ET"
        objects.append(b"<</Length %d>>stream\n%s\nendstream" % (len(stream), stream))
        page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 900 842]/Resources<</Font<</F1 3 0 R>>>>/Contents %d 0 R>>"
        objects.append(page % len(objects))
    kids = b" ".join(b"%d 0 R" % number for number in range(6, len(objects) + 1, 2))
    objects[1] = b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, len(pages))
    data, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    trailer = b"trailer<</Size %d/Root 1 0 R/Info 4 0 R>>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, len(data))
    return data + table + trailer
