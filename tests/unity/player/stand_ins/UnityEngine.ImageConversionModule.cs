using System;
using System.IO;
using System.IO.Compression;
using System.Text;

namespace UnityEngine;

public static class ImageConversion
{
    const byte BitDepth = 8, Rgb = 2;

    public static byte[] EncodeToPNG(this Texture2D texture)
    {
        var (pixels, rows, next) = (texture.GetPixels32(), new byte[texture.height * (1 + 3 * texture.width)], 0);
        for (var row = texture.height - 1; row >= 0; row--) // a texture starts at the bottom, and a PNG at the top
        {
            next++; // no filter
            foreach (var pixel in pixels.AsSpan(row * texture.width, texture.width))
                (rows[next++], rows[next++], rows[next++]) = (pixel.r, pixel.g, pixel.b);
        }
        var packed = new MemoryStream();
        using (var zlib = new ZLibStream(packed, CompressionLevel.Fastest)) zlib.Write(rows);
        return
        [
            137, .. "PNG\r\n\u001a\n"u8,
            .. Chunk("IHDR", [.. BigEndian(texture.width), .. BigEndian(texture.height), BitDepth, Rgb, 0, 0, 0]),
            .. Chunk("IDAT", packed.ToArray()),
            .. Chunk("IEND", []),
        ];
    }

    static byte[] Chunk(string kind, byte[] data)
    {
        byte[] body = [.. Encoding.ASCII.GetBytes(kind), .. data];
        var crc = uint.MaxValue;
        foreach (var value in body)
        {
            crc ^= value;
            for (var bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ ((crc & 1) * 0xEDB88320);
        }
        return [.. BigEndian(data.Length), .. body, .. BigEndian((int)~crc)];
    }

    static byte[] BigEndian(int value) => [(byte)(value >> 24), (byte)(value >> 16), (byte)(value >> 8), (byte)value];
}
