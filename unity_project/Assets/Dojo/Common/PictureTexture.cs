using System;
using UnityEngine;

namespace Dojo
{
    /// <summary>Keeps a texture like a picture. Only showing it needs a graphics device.</summary>
    public sealed class PictureTexture : IDisposable
    {
        readonly Picture picture;
        readonly Color32[] colours;
        Texture2D texture;

        public PictureTexture(Picture picture)
        {
            this.picture = picture;
            colours = new Color32[picture.Rows * picture.Columns];
        }

        public byte[] ToPng() => Copy().EncodeToPNG();

        public Texture2D Show()
        {
            Copy().Apply();
            return texture;
        }

        public void Dispose()
        {
            if (texture) UnityEngine.Object.Destroy(texture);
        }

        Texture2D Copy()
        {
            if (!texture)
            {
                texture = new Texture2D(picture.Columns, picture.Rows, TextureFormat.RGB24, false)
                {
                    filterMode = FilterMode.Point,
                    wrapMode = TextureWrapMode.Clamp,
                };
            }
            var (green, blue) = picture.Channels == 1 ? (0, 0) : (1, 2);
            var next = 0;
            for (var row = picture.Rows - 1; row >= 0; row--) // a texture starts at the bottom
                for (var column = 0; column < picture.Columns; column++)
                    colours[next++] = new Color32(picture[0, row, column], picture[green, row, column], picture[blue, row, column], 255);
            texture.SetPixels32(colours);
            return texture;
        }
    }
}
